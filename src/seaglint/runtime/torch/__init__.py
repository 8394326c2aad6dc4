"""The GPU path, and timm's architectures."""
