"""What a model is offered, and what it may do unasked."""
