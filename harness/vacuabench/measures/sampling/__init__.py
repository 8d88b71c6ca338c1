"""The sampling measure: the phases of learned samplers, and the cost of their pretraining."""
