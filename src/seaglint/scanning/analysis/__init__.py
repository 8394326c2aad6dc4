"""From a scene that was read to its tiles, slicks and record."""
