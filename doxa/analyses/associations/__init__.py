"""The words that drive a judgment, and tests of them against what people say."""
