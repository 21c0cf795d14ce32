"""terraform plan for Argo CD. The command line and its file formats are the public interface; the modules are not."""

__version__ = "1.1.0"
