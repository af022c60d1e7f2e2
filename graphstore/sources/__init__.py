"""Knowledge bases and files that stores are built from."""
