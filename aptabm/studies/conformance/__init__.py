"""`check_strategy`: the contract that every strategy keeps."""
