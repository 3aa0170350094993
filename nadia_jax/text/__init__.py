"""Text, trees and token ids, on the host."""
