"""From a prepared batch to embeddings: OpenVINO on CPUs, torch on GPUs."""
