"""The script that Streamlit runs."""

from momentsearch.ui.shell import show

show()
