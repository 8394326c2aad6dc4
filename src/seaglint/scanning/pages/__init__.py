"""What people look at: a scan's stored picture, and its report."""
