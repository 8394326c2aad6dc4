"""The local server of `seaglint review`."""
