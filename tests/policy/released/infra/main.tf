resource "aws_iam_role" "job" {
  name = "job"
  assume_role_policy = jsonencode({
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "lambda.amazonaws.com" } }]
  })
}

resource "aws_lambda_function" "job" {
  role = aws_iam_role.job.arn
  tags = { sandpath-zone = "sandbox" }
}

resource "aws_s3_bucket" "reports" {
  bucket = "shop-reports"
}

resource "aws_iam_role_policy" "job" {
  role = aws_iam_role.job.id
  policy = jsonencode({
    Statement = [{ Effect = "Allow", Action = "s3:GetObject", Resource = "${aws_s3_bucket.reports.arn}/public/*" }]
  })
}
