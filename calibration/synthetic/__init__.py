"""Synthetic retweet logs whose true opinions are known."""
