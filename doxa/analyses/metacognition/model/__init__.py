"""The measures of metacognition: arrays in, frozen results out."""
