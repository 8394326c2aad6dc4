"""Label tables and drawn shapes."""
