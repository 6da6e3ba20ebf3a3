"""What the server does on behalf of Zed's extension, which can neither show a message nor add a task."""
