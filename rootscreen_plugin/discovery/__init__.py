"""The driver of one fit: from prepared tables to graphs."""
