"""From a prepared batch to features: OpenVINO on CPUs, torch on GPUs."""
