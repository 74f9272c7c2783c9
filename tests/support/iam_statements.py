"""A role with a JSON policy whose statements a test fills in."""

STATEMENTS = """\
resource "aws_iam_role" "r" {
  name = "sandbox"
  tags = { sandpath-zone = "sandbox" }
}
resource "aws_s3_bucket" "b" {
  bucket = "orders"
}
resource "aws_iam_role_policy" "p" {
  role   = aws_iam_role.r.id
  policy = POLICY
}
"""
READ = '{"Effect": "Allow", "Action": "s3:GetObject", "Resource": "arn:aws:s3:::orders/*"}'
