"""What akic is compared with. None of it is needed to use akic."""
