"""What people read: messages, the closing summary, trees, Markdown and HTML."""
