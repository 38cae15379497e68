"""The games behind the interfaces of PettingZoo and Gymnasium."""
