"""From stored values to backscatter: one set of rules for chips and scenes, whatever the format."""
