"""Evidence in words. Every sentence about a finding is made here, and nothing is decided."""
