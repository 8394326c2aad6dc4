"""Find what may have left each slick: a vessel, a platform, or a radar target with no AIS."""
