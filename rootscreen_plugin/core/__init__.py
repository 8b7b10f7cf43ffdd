"""Types and validation that every stage shares."""
