rules:
  unpinned-uses:
    config:
      policies:
        OWNER/argoplan: ref-pin # The examples cannot name the commit that they are part of.
        "*": hash-pin
