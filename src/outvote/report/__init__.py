"""Self-contained HTML reports. Python places every mark; the templates only draw them."""
