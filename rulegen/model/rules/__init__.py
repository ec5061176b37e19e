"""Rules, and the tables, trees and lookups that hold them."""
