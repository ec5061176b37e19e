"""Data types and attributes, and the algebra of value sets and regions over them."""

from rulegen.datatypes.attribute import Attribute, Label, Outcome, Value
from rulegen.datatypes.regions import Region
from rulegen.datatypes.value_set import ValueSet

__all__ = ["Attribute", "Label", "Outcome", "Region", "Value", "ValueSet"]
