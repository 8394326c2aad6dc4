"""Fine-tuning a backbone: the only gradients."""
