"""From pixels and boxes to cached region features."""
