"""A Plan as text: the comment, the terminal report and the page. Every string in a Plan is untrusted."""
