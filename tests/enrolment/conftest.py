from tests.devices import make_device, model, other, other_model, own  # noqa: F401
