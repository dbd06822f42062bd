"""Mathematics only: closed forms, equilibria and solvers. Nothing here simulates."""
