version: 1
images:
  - {name: our code runner, images: [acme/evaluator]}
