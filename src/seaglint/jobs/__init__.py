"""The public calls: they join the parts and write output folders."""
