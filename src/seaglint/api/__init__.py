"""The public calls, one thin file for each."""
