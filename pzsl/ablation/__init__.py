"""The paper's Tables 1 and 2: each row trained on several splits."""
