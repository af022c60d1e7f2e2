"""Knowledge bases and files that stores are built from."""

# The feature of a WordNet store that says how often each synset was tagged in running text.
USAGE = "usage"
