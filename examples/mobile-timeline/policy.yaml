# Members may run the app's documents, and nothing else.
persisted:
  manifests: [manifest.json]
plans:
  member: { persistedOnly: true }
