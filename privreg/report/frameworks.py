"""Where a verdict's evidence bears on the frameworks that AIDEFEND maps its control to."""

FRAMEWORKS = {
    "The control that this verdict's format and reference comparison follow": [
        ("AIDEFEND", "AID-H-005.003", "(training against membership inference)"),
    ],
    "Measured by the attackers above, and limited by the gates": [
        ("MITRE ATLAS", "AML.T0024.000", "Infer Training Data Membership"),
        ("OWASP ML Top 10", "ML04:2023", "Membership Inference Attack"),
        ("NIST AI 100-2", "NISTAML.033", "Membership Inference"),
        ("Cisco", "AITech-8.1", "Membership Inference"),
        ("Cisco", "AISubtech-8.1.1", "Presence Detection"),
        ("Databricks DASF", "9.5", "Infer training data membership"),
    ],
    "Wider entries, of which only membership inference is measured": [
        ("MITRE ATLAS", "AML.T0024", "Exfiltration via AI Inference API"),
        ("OWASP LLM Top 10", "LLM02:2025", "Sensitive Information Disclosure"),
        ("MAESTRO", "L1", "Foundation Models"),
        ("Google SAIF", "SDD", "Sensitive Data Disclosure"),
    ],
}
