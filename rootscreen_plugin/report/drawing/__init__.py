"""Layout and styling of a network, shared by the HTML report and the matplotlib figures."""
