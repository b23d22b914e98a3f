"""A pretrained transformer encoder as a source of dense inputs. Only `transformer.py` needs the extra."""
