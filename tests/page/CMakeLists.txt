# The tape's page, in a browser.
