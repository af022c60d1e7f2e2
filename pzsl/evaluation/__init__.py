"""Hit@k on seen and unseen predicates, beside the blind baselines."""
