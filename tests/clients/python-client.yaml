content_type_overrides:
  application/zip: application/octet-stream
