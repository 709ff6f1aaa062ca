"""`report`: one HTML file about rules, a Datalog program or a machine."""
