"""The logic and the panel of the HepaticUSVessels module."""
