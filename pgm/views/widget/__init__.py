"""The notebook widget: what clicks mean, and the page that reports them."""
