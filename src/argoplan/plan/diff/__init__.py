"""What differs between the two walks, field by field, with Secrets masked and noise marked."""
