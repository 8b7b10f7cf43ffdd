"""Writers of tables and graph files, and atomic output."""
