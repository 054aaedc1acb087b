"""Holiday files and lists, in and out. Nothing here touches the database."""
